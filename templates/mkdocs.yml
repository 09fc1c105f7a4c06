use_directory_urls: false
theme:
  name: material
  font: false
  icon:
    logo: material/scale-balance
  features:
    - content.tabs.link
    - navigation.footer
    - toc.integrate
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to light mode}
markdown_extensions:
  - admonition
  - attr_list
  - md_in_html
  - tables
  - pymdownx.details
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
  - toc: {toc_depth: 2}
extra:
  generator: false
extra_css:
  - assets/report.css
  - assets/explorer.css
extra_javascript:
  - assets/report.js
  - assets/explorer.js
