"""All that the steps share of Spark: the session, files, even tasks, and models on executors."""
