"""Writes this example's invented PDF, Word file and workbook. The seed is fixed.

pip install reportlab python-docx openpyxl
"""

import random
from datetime import date
from pathlib import Path

import docx
import openpyxl
from reportlab.lib.pagesizes import A5
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

HERE = Path(__file__).parent
REGIONS = ["North", "South", "East", "West"]
REVIEW = {
    "Sales review, 2026": "Revenue grew in every region, most quickly in the South. The fourth "
    "quarter was uneven: kitchen goods held up, while seasonal goods depended on stock.",
    "North": "Heater sales fell by about two thirds in November. The regional warehouse flooded on "
    "3 November and shipped no heaters for nineteen days. Orders recovered in December, once stock "
    "came from the East.",
    "South": "Fans and air purifiers led a long summer. Two new pick-up points cut failed "
    "deliveries by a fifth.",
    "East": "The East lent stock to other regions twice without running short itself. Its returns "
    "rate, 2.1%, is the lowest in the company.",
    "West": "Growth was slowest here. A competitor opened three stores and matched our prices on "
    "lamps.",
    "Outlook": "The plan for 2027 assumes growth of 8%. It depends on a second northern warehouse, "
    "due in August, and on renewing the main courier contract at today's rates.",
}


def review() -> None:
    """A page for each region."""
    styles = getSampleStyleSheet()
    story = []
    for heading, text in REVIEW.items():
        story += [Paragraph(heading, styles["Heading1"]), Paragraph(text), PageBreak()]
    SimpleDocTemplate(str(HERE / "review.pdf"), pagesize=A5, invariant=True).build(story)


def minutes() -> None:
    """Headings, a numbered list, and a table with a merged cell."""
    document = docx.Document()
    document.add_heading("Operations meeting, 8 December", 1)
    document.add_heading("Packaging", 2)
    document.add_paragraph(
        "Glassware breaks more often in moulded paper. A thicker insert is on trial."
    )
    document.add_heading("Flood in the North", 2)
    document.add_paragraph("A blocked drain flooded the warehouse floor where heaters are stored.")
    for decision in ["Move heaters to the upper racks.", "Clear the drains every October."]:
        document.add_paragraph(decision, style="List Number")
    rows = [
        ["Site", "Product", "Units lost in November"],
        ["North", "Heater", "1140"],
        ["", "Kettle", "35"],
        ["East", "Lamp", "12"],
    ]
    table = document.add_table(len(rows), len(rows[0]))
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    document.add_heading("Couriers", 2)
    document.add_paragraph("Two bids for next year's contract are due by the end of January.")
    document.save(str(HERE / "minutes.docx"))


def sales(rng: random.Random) -> None:
    """A year of sales, with a title in A1 and the header at B3."""
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "Units"
    sheet.append(["Units sold in 2026"])
    sheet.append([])
    sheet.append([None, "Month", "Region", "Product", "Units"])
    for month in range(1, 13):
        for region in REGIONS:
            for product in ["Heater", "Fan", "Kettle", "Lamp"]:
                flooded = (month, region, product) == (11, "North", "Heater")
                units = rng.randrange(800, 1000) // (3 if flooded else 1)
                sheet.append([None, date(2026, month, 1), region, product, units])
    workbook.save(HERE / "sales.xlsx")


if __name__ == "__main__":
    review()
    minutes()
    sales(random.Random(2))
