"""read_page.py RESULTS.npz IMAGE: finds and reads the lines of a page with rapidocr."""

import sys

import numpy as np
from rapidocr import RapidOCR

results_file, image = sys.argv[1:]
page = RapidOCR()(image)
np.savez(results_file, lines=page.txts, boxes=page.boxes, scores=page.scores)
