"""Labels and feedback: how teachers' messages become the supervision of each frame."""
