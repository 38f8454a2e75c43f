"""The default method: its views of a scene, its ensemble members and their pooling."""
