"""A local AWS: moto, with the behaviour of the real one where moto departs from it."""
