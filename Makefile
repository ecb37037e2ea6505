BIN := .venv/bin
# Other versions of Spark, each laid over the environment when on PYTHONPATH.
SPARK35 := .venv/spark35
SPARK_NEWEST := .venv/spark-newest
# The connector that goes with the Hadoop in our PySpark.
S3_JARS := org.apache.hadoop:hadoop-aws:3.4.2 software.amazon.awssdk:bundle:2.29.52 \
	software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.2.1
KPA_DATA ?= data

.PHONY: install setup docs reimer kim demo test test-all test-nightly test-slow test-outside test-compat test-spark-nlp first-notebook notebooks quality bench pack lint clean

# What the main job needs, then the quick tests' tools, and then every extra.
install: .venv/.main
setup: .venv/.ready

.venv/.main: EXTRAS :=
.venv/.tests: EXTRAS := spark-nlp,llm,plot,review,test
.venv/.ready: EXTRAS := spark-nlp,llm,plot,review,bench,notebooks,docs,dev
.venv/.tests: .venv/.main
.venv/.ready: .venv/.tests
.venv/.main .venv/.tests .venv/.ready: pyproject.toml constraints.txt scripts/setup.sh scripts/find-java.sh
	bash scripts/setup.sh $(EXTRAS)
	touch $@

demo: install
	$(BIN)/kpa summarize examples/arguments.csv --out runs/demo --overwrite

test: .venv/.tests
	$(BIN)/pytest -m "not slow and not nightly and not spark_nlp"

# Longest first, so that parallel jobs end together.
test-all: test-outside test-slow test test-compat test-spark-nlp first-notebook

test-nightly: notebooks
	$(BIN)/pytest -m nightly

# These start Sparks of their own.
OUTSIDE := tests/spark tests/runs/test_faults.py tests/runs/test_passing_faults.py tests/runs/test_s3.py

# As a prerequisite, SeaweedFS would send this target to the back of the queue.
test-outside: setup
	$(MAKE) --no-print-directory .venv/seaweedfs/bin/weed
	KPA_S3_JARS=$$(bash scripts/maven-jars.sh .venv/s3-jars $(S3_JARS)) $(BIN)/pytest -m slow $(OUTSIDE)

test-slow: setup
	$(BIN)/pytest -m slow $(addprefix --ignore ,$(OUTSIDE))

test-spark-nlp: $(SPARK35)/.ready
	PYTHONPATH=$(CURDIR)/$(SPARK35) KPA_SPARK_NLP_JAR=$$(bash scripts/spark-nlp-jars.sh $(SPARK35)/nlp-jars) \
		$(BIN)/pytest -m spark_nlp

test-compat: $(SPARK35)/.ready $(SPARK_NEWEST)/.ready
	PYTHONPATH=$(CURDIR)/$(SPARK35) $(BIN)/pytest tests/test_summarize.py -m "not slow"
	PYTHONPATH=$(CURDIR)/$(SPARK_NEWEST) $(BIN)/pytest tests/test_summarize.py -m "not slow"

$(SPARK35)/.ready: .venv/.ready
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $(SPARK35) pyspark==3.5.7 spark-nlp==5.5.3
	touch $@

$(SPARK_NEWEST)/.ready: .venv/.ready
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $(SPARK_NEWEST) --upgrade 'pyspark==4.*'
	touch $@

.venv/seaweedfs/bin/weed: | .venv/.ready
	@command -v micromamba >/dev/null || { echo "The S3 test needs micromamba, to install SeaweedFS." >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv/seaweedfs --channel conda-forge seaweedfs

EXECUTE = PATH="$(CURDIR)/$(BIN):$$PATH" KPA_DATA=$(abspath $(KPA_DATA)) $(BIN)/jupyter execute

first-notebook: setup
	$(EXECUTE) notebooks/1-*.ipynb

notebooks: setup
	$(EXECUTE) notebooks/*.ipynb

quality: setup
	$(BIN)/python benchmarks/quality.py $(KPA_DATA)
	$(BIN)/python benchmarks/audit.py $(KPA_DATA)/coded/dev-patients $(KPA_DATA)/coded/dev-surveys

bench: setup
	$(BIN)/python benchmarks/scorer.py $(KPA_DATA)/argkp2021 --quality
	$(BIN)/python benchmarks/matching.py $(KPA_DATA)/argkp2021
	$(BIN)/python benchmarks/matching.py $(KPA_DATA)/argkp2021 --sample 100 --ours fast balanced \
		--grown 2000 --grow $(KPA_DATA)/argq/arg_quality_rank.csv
	$(BIN)/python benchmarks/budget.py $(KPA_DATA)/argkp2021
	$(BIN)/python benchmarks/whole.py $(KPA_DATA)/austin/sample_2016.csv
	$(BIN)/python benchmarks/release.py $(KPA_DATA)
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/scale.py $(KPA_DATA)/argq/arg_quality_rank.csv

reimer: setup
	$(BIN)/python benchmarks/reimer.py $(KPA_DATA)/argkp2021 --out runs/reimer

kim: setup
	$(BIN)/python benchmarks/kim.py $(KPA_DATA)/arct

docs: setup
	$(BIN)/mkdocs build --strict --site-dir build/site

pack: install
	bash scripts/pack.sh

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

clean:
	rm -rf .venv build dist runs/demo
