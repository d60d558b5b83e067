"""What Word and PowerPoint specimens share."""

import io
import zipfile
from datetime import date

from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

OFFICE = "http://schemas.openxmlformats.org"
RELATION = f"{OFFICE}/officeDocument/2006/relationships"
NAMESPACES = " ".join(
    f'xmlns:{prefix}="{address}"'
    for prefix, address in {
        "w": f"{OFFICE}/wordprocessingml/2006/main",
        "r": RELATION,
        "m": f"{OFFICE}/officeDocument/2006/math",
        "a": f"{OFFICE}/drawingml/2006/main",
        "c": f"{OFFICE}/drawingml/2006/chart",
        "wp": f"{OFFICE}/drawingml/2006/wordprocessingDrawing",
        "mc": f"{OFFICE}/markup-compatibility/2006",
        "v": "urn:schemas-microsoft-com:vml",
        "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
        "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
    }.items()
)


def saved(document):
    document.save(written := io.BytesIO())
    return written.getvalue()


def zipped(parts):
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return written.getvalue()


def unzipped(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {name: archive.read(name) for name in archive.namelist()}


def relations(*links):
    """Each link is an id, a kind and a target."""
    listed = "".join(
        f'<Relationship Id="{key}" Type="{RELATION}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if "://" in target else "/>")
        for key, kind, target in links
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{listed}</Relationships>'


def charts():
    """Return the kind and the data of each chart: percentages by name, and money by date."""
    shares = CategoryChartData(number_format="0.0%")
    shares.categories = ["Harbour", "Uplands"]
    shares.add_series("Uptake", [0.415, 0.585])
    takings = CategoryChartData(number_format='"£"#,##0')
    takings.categories = [date(2027, 3, 4), date(2027, 3, 5)]
    takings.add_series("Takings", [7500, 9800])
    return [(XL_CHART_TYPE.COLUMN_CLUSTERED, shares), (XL_CHART_TYPE.COLUMN_CLUSTERED, takings)]


def label_values(chart, title):
    """A value axis would show numbers that the file does not hold."""
    chart.has_title, chart.has_legend, chart.value_axis.visible = True, True, False
    chart.chart_title.text_frame.text = title
    chart.category_axis.axis_title.text_frame.text = f"{title} axis"
    chart.plots[0].has_data_labels = True
    chart.plots[0].data_labels.show_value = True


def saved_pdf(writer):
    writer.write(written := io.BytesIO())
    return written.getvalue()
