"""The grader: tries a student's own cost, gradient and descent on small tables, and names what went wrong."""
