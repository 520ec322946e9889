# `mkdocs build` writes the manual to site/. docs/hooks.py adds the pages from outside docs/.
site_name: netformula
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__
hooks: [docs/hooks.py]
validation:
  anchors: warn

theme:
  name: readthedocs
  navigation_depth: 2

markdown_extensions:
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_", "!^(to|from)_state$"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
