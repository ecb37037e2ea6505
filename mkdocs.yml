site_name: kpa-spark
site_description: Key point analysis on Spark, with open models
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [site.css]
hooks: [scripts/manual.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
markdown_extensions:
  - tables
  - toc: { permalink: true }
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
not_in_nav: /project/
nav:
  - Start:
      - index.md
      - install.md
  - Summarise:
      - survey.md
      - debate.md
      - crawl.md
      - languages.md
      - wording.md
      - warrants.md
      - python.md
  - Check and improve:
      - review.md
      - training.md
  - Run it:
      - running.md
      - clusters.md
      - scheduling.md
  - Reference:
      - inputs.md
      - outputs.md
      - settings.md
      - reference.md
      - models.md
      - method.md
      - architecture.md
      - Changelog: project/CHANGELOG.md
      - Contributing: project/CONTRIBUTING.md
  - Measurements:
      - quality.md
      - matching.md
      - warrant-accuracy.md
      - speed.md
