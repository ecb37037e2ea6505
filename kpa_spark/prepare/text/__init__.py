"""Plain functions on text: markup, sentences, words, stems and languages. No Spark, no torch."""
