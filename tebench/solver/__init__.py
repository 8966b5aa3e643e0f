"""Maximum concurrent flow for a whole series, with a certificate on every answer."""
