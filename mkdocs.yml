# The manual. It has the look of a report, so that the demo can be set into it; the pages' folders are its navigation.
INHERIT: templates/mkdocs.yml
site_name: reportgen
extra_css: [manual.css]
extra_javascript: []
exclude_docs: "*.py"
