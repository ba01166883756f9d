"""What an editor would send back: text that is cut off, or that lies on other text or a panel."""

from itertools import combinations


def texts(figure):
    """Each text that is drawn, with its box in pixels."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    found = list(figure.texts)
    for axes in figure.axes:
        found.append(axes.title)
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            found += [axis.label, axis.get_offset_text()]
            found += [label for place, label in ticks if low <= place <= high]
    shown = [text for text in found if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent()) for text in shown]
    for legend in figure.legends:
        keys = "; ".join(text.get_text() for text in legend.get_texts())
        boxes.append((keys, legend.get_window_extent()))
    return boxes


def faults(figure):
    boxes = texts(figure)
    page = figure.bbox
    found = [
        f"{text!r} is cut off"
        for text, box in boxes
        if not (page.contains(*box.min) and page.contains(*box.max))
    ]
    boxes += [("a panel", axes.bbox) for axes in figure.axes]
    pairs = combinations(boxes, 2)
    return found + [
        f"{a!r} is on {b!r}" for (a, box), (b, other) in pairs if box.fully_overlaps(other)
    ]
