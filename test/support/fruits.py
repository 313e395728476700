"""The lesson sheets of real fruits and words, as scripts of topics."""

from collections import Counter

import numpy as np

from support.scenes import MessageScript, make_numbers_message, make_sound_message, read_sheet

FRAME_RATE_HZ = 20
BACKGROUND = np.full((100, 100, 3), 255, np.uint8)


def read_first_rows(directory, name, rows_per_object):
    """Return the first `rows_per_object` rows of each object, in sheet order."""
    row_counts, rows = Counter(), []
    for row in read_sheet(directory, name):
        row_counts[row[0]] += 1
        if row_counts[row[0]] <= rows_per_object:
            rows.append(row)
    return rows


def add_stage(script, start, rows, channel, duration_s=0.4):
    """Stream each row's image, and send its other cell on `channel`. Return the end time."""
    create_message = (
        make_sound_message if channel == "voice" else lambda values: make_numbers_message(*values)
    )
    for index, (label, pixels, value) in enumerate(rows):
        timestamp = start + index * duration_s
        script.stream_images(timestamp, timestamp + duration_s, pixels, label, FRAME_RATE_HZ)
        script.add_message(timestamp + duration_s / 2, channel, create_message(value), label)
    return start + len(rows) * duration_s


def create_background_script(start=0.0):
    """Return a script that streams 1.5 s of background images, and its end time."""
    script = MessageScript()
    script.stream_images(start, start + 1.5, BACKGROUND, None, FRAME_RATE_HZ)
    return script, start + 1.5
