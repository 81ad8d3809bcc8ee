"""The `mnemobot` command."""

import os

# Recall's matrices are small, and BLAS's spare threads spin after each product. numpy reads this as it loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
