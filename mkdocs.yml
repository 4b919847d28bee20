# The site loads nothing from other hosts, and works from a folder as well as from a server.
site_name: functorial
site_description: Language models as monoidal functors from grammar
strict: true
use_directory_urls: false
hooks: [docs/hooks.py]

theme:
  name: readthedocs
  highlightjs: false
extra_css: [docs/site.css]

markdown_extensions:
  - codehilite: {noclasses: true, guess_lang: false}

validation:
  omitted_files: warn
  anchors: warn

# Paths are those of the checkout; see docs/hooks.py.
nav:
  - README.md
  - docs/concepts.md
  - Grammars:
      - docs/grammars.md
      - docs/english.md
      - docs/languages.md
      - docs/processes.md
      - docs/drawing.md
  - Functors:
      - docs/neural.md
      - docs/tensors.md
      - docs/circuits.md
      - docs/channels.md
      - docs/phrases.md
  - Tasks:
      - docs/classification.md
      - docs/missing-words.md
      - docs/language-model.md
      - docs/stories.md
      - docs/training.md
      - docs/saving.md
      - docs/extending.md
  - Tools:
      - docs/cli.md
      - docs/files.md
      - notebooks/README.md
  - Figures:
      - docs/benchmarks.md
      - docs/comphe.md
      - functorial/models/README.md
      - grammars/english/README.md
      - grammars/discocirc/README.md
      - docs/limits.md
  - Reference:
      - docs/api.md
      - docs/architecture.md
      - CHANGELOG.md
not_in_nav: "*.ipynb"
