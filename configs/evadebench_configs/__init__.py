"""What users write: scenarios and training recipes, their schemas and their loader."""
