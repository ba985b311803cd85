"""What leaves the machine: report, paper tables, figures, exports and the evidence bundle."""
