"""The Docker engine. Only here is the docker SDK imported."""
