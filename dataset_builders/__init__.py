"""What the two Hub repositories hold. docs/publishing.md says how to build, check and publish them."""
