BIN := .venv/bin
# Spark 3.5 and the Spark NLP that goes with it, laid over the environment when on PYTHONPATH.
SPARK35 := .venv/spark35

.PHONY: setup demo test test-all lint clean

setup: .venv/.ready

.venv/.ready: pyproject.toml constraints.txt scripts/setup.sh scripts/find-java.sh
	bash scripts/setup.sh
	touch $@

demo: setup
	$(BIN)/kpa summarize examples/arguments.csv --warrants examples/warrants.csv \
		--out runs/demo --overwrite

test: setup
	$(BIN)/pytest -m "not slow and not spark_nlp"

test-all: test $(SPARK35)/.ready
	$(BIN)/pytest -m slow
	PYTHONPATH=$(CURDIR)/$(SPARK35) KPA_SPARK_NLP_JAR=$$(bash scripts/spark-nlp-jars.sh $(SPARK35)/nlp-jars) \
		$(BIN)/pytest -m spark_nlp

$(SPARK35)/.ready: .venv/.ready
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $(SPARK35) pyspark==3.5.7 spark-nlp==5.5.3
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf .venv build dist runs/demo
