"""What the outputs are made with: tidy frames, panels and marks, and the writing of files."""
