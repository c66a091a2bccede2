"""HOTA, CLEAR and Identity: how well predicted ids follow annotated tracks."""
