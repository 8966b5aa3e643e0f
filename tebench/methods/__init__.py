"""Traffic-engineering methods, and the protocol that they all follow."""
