"""What people see: terminal text, figures, the report, the lab page and exports."""
