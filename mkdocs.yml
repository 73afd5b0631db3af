# Read by Zensical. Build the site with .ci/site.
site_name: river_shorttext
site_description: Fast online classification of short texts, for River
use_directory_urls: false  # so that the site also opens from a folder
docs_dir: build/pages
site_dir: build/site

theme:
  font: false  # or it would come from another site
  features: [navigation.sections, navigation.footer, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }
  - footnotes

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [.ci/docstrings.py]
            group_by_category: false
            inherited_members: true
            # Classes have internal methods too, so each entry lists its own. With `false` or an
            # empty list here, those that list none would show all that they inherit.
            members: [none]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_attribute_values: false
            show_source: false
            signature_crossrefs: true

nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - Guide:
      - docs/models.md
      - docs/few-labels.md
      - Labels: docs/labels.md
      - Records: docs/records.md
      - docs/tags.md
      - docs/drift.md
      - docs/word-vectors.md
      - docs/evaluating.md
      - docs/datasets.md
      - docs/tuning.md
      - docs/scikit-learn.md
  - Running it:
      - docs/command-line.md
      - docs/serving.md
      - docs/production.md
      - docs/ray.md
  - Reference:
      - docs/api.md
      - docs/api/models.md
      - docs/api/features.md
      - docs/api/evaluate.md
      - docs/api/datasets.md
      - docs/api/tuning.md
      - docs/api/sklearn.md
      - docs/api/serve.md
      - docs/api/distributed.md
  - More:
      - notebooks/README.md
      - docs/how-it-works.md
      - docs/benchmarks.md
      - docs/contributing.md
      - CHANGELOG.md
