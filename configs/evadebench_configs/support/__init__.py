"""What every package needs: errors, output files, compilation and model files."""
