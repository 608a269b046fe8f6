"""A real Docker Swarm, with a load on it and a Prometheus beside it."""
