"""Writes the examples' invented order table and drawn pictures. Needs Pillow; the seed is fixed."""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

from PIL import Image, ImageDraw

HERE = Path(__file__).parent
GOODS = {
    "Glass kettle 玻璃水壶": 89.90,
    "Rice cooker 电饭煲": 259.00,
    "Desk lamp 台灯": 64.50,
    "Air purifier 空气净化器": 899.00,
    "Purifier filter 滤芯": 120.00,
    "Tea set 茶具": 148.80,
    "Bath towel 浴巾": 35.00,
    "Frying pan 煎锅": 109.90,
}


def orders(rng: random.Random) -> None:
    """2,000 orders, 300 of them by the customer who complains about A-1742."""
    theirs = {1742, *rng.sample([n for n in range(1, 2001) if n != 1742], 299)}
    with (HERE / "support/orders.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["order_id", "customer", "date", "item", "price", "postcode", "tracking"])
        for number in range(1, 2001):
            item = "Glass kettle 玻璃水壶" if number == 1742 else rng.choice(list(GOODS))
            customer = 417 if number in theirs else rng.randrange(500, 900)
            table.writerow(
                [
                    f"A-{number:04}",
                    f"C-{customer:04}",
                    date(2026, 1, 1) + timedelta(days=number * 364 // 2000),
                    item,
                    f"{GOODS[item]:.2f}",
                    f"{customer * 5 + 49:05}",
                    f"9400{rng.randrange(10**16):016}",
                ]
            )


def photo() -> None:
    """A cracked kettle in a puddle."""
    image = Image.new("RGB", (1024, 768), "#e9e4da")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 560, 1024, 768), "#a67c52")
    draw.ellipse((420, 610, 860, 700), "#9fc3d6")
    draw.arc((560, 240, 790, 520), -90, 90, "#333333", 30)
    draw.polygon([(370, 200), (300, 190), (362, 290)], "#cfe6ee", "#5b7c88", 5)
    draw.polygon([(370, 200), (650, 200), (690, 590), (330, 590)], "#cfe6ee", "#5b7c88", 5)
    draw.rounded_rectangle((360, 160, 660, 205), 18, "#333333")
    draw.rounded_rectangle((315, 585, 705, 640), 18, "#333333")
    draw.line([(560, 300), (520, 370), (565, 420), (525, 500), (570, 585)], "#1c2b31", 6)
    draw.line([(565, 420), (625, 450)], "#1c2b31", 4)
    image.save(HERE / "support/photo.jpg", quality=80)


def cover() -> None:
    """A moon over a dark sea."""
    image = Image.new("RGB", (1000, 1000), "#0b1d3a")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 620, 1000, 1000), "#06122a")
    draw.ellipse((600, 200, 760, 360), "#f2e8c9")
    for step in range(9):
        half, top = 30 + step * 12, 650 + step * 36
        draw.rectangle((680 - half, top, 680 + half, top + 6), "#c9c2a8")
    draw.polygon([(220, 600), (290, 450), (290, 600)], "#d9534f")
    image.save(HERE / "music-release/cover.png", optimize=True)


if __name__ == "__main__":
    orders(random.Random(1))
    photo()
    cover()
