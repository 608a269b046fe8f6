"""The real Kubernetes control plane on loopback, and what is tried on it."""
