"""The site: pages rendered by Jinja, and built by MkDocs Material together with the manual."""
