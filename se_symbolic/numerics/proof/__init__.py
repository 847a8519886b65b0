"""Single integrals with a proved enclosure."""
