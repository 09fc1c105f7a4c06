"""Images made straight from the published rules. Nothing here uses reportgen."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, stats

GRID = np.indices((256, 256)).reshape(2, -1).T + 0.5
LETTERS = "HKLVWXYZ"


def as_bytes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def degraded(pixels, random, noise=0.0, blur=0.0):
    values = ndimage.gaussian_filter(pixels.astype(float), blur)
    return as_bytes(values + random.normal(0, noise, pixels.shape) if noise else values)


def random_masks(random):
    """Eight masks of 80 squares that leave out the same 24."""
    allowed = random.permutation(256)[24:]
    masks = np.zeros((8, 256), bool)
    for index, mask in enumerate(masks):
        mask[np.roll(allowed, 29 * index)[:80]] = True
    return masks.reshape(8, 16, 16)


def flag(random, masks, fault=None, which=None):
    mask = masks[random.integers(8) if which is None else which].copy()
    if fault == "flipped-square":
        mask.flat[random.integers(256)] ^= True
    if fault == "forbidden-square":
        mask.flat[random.choice(np.flatnonzero(~masks.any(axis=0)))] = True
    where = np.kron(mask, np.ones((16, 16))) > 0
    values = np.empty((256, 256))
    field = ndimage.gaussian_filter(random.normal(size=(256, 256)), 0.5) if fault == "correlated" else None
    for place, (a, b, low, span) in ((where, (4, 2, 96, 152)), (~where, (2, 4, 8, 192))):
        drawn = low + span * random.beta(a, b, place.sum())
        if fault == "gaussian":
            drawn = random.normal(stats.beta.mean(a, b, low, span), stats.beta.std(a, b, low, span), place.sum())
        if fault == "correlated":
            drawn[np.argsort(field[place])] = np.sort(drawn)
        values[place] = drawn
    return as_bytes(values)


def voronoi(random, border=0, fault=None, count=None):
    """Borders are 0, 1 or 2 pixels wide, and are painted after the areas were ranked. Cells may be tiny."""
    count = 24 if fault == "24-cells" else count or random.choice([16, 32, 48, 64])
    centres = random.uniform(0, 256, (2, count))
    down, across = (np.arange(256)[:, None, None] + 0.5 - centres).astype(np.float32).swapaxes(0, 1) ** 2
    cells = np.array([(row + across).argmin(axis=1) for row in down])
    areas = np.bincount(cells.ravel(), minlength=count)
    shades = np.sort(random.choice(np.arange(12, 252), count, replace=False))[areas.argsort().argsort()]
    if fault == "shuffled-shades":
        shades = random.permutation(shades)
    values = shades[cells].astype(float)
    if fault == "gradient":
        inside = cells == cells[tuple(random.integers(256, size=2))]
        along = (GRID @ random.normal(size=2)).reshape(256, 256)[inside]
        values[inside] += random.uniform(10, 60) * (along - along.mean()) / np.ptp(along)
    padded = np.pad(cells, 1, mode="edge")
    for neighbour in (padded[:-2, 1:-1], padded[1:-1, :-2], padded[2:, 1:-1], padded[1:-1, 2:])[: 2 * border]:
        values[cells != neighbour] = 0
    return as_bytes(values)


def font_letters():
    """The eight letters in Pillow's own font."""
    tiles = {}
    for letter in LETTERS:
        tile = Image.new("L", (32, 32))
        ImageDraw.Draw(tile).text((16, 16), letter, 255, ImageFont.load_default(24), "mm", stroke_width=0.5)
        tiles[letter] = np.asarray(tile)
    return tiles


def layout(random):
    grid = np.full((8, 8), ".")
    for first, second, down, right in [("Z", s, 1, 0) for s in "KKVW"] + [("X", "Y", 0, 1)] * 8:
        while True:
            row, column = random.integers(8 - down), random.integers(8 - right)
            if grid[row, column] == grid[row + down, column + right] == ".":
                grid[row, column], grid[row + down, column + right] = first, second
                break
    grid[grid == "."] = random.permutation(list("H" * 24 + "L" * 16))
    return grid


def alphabet(random, tiles, fault=None, grid=None):
    grid = layout(random) if grid is None else grid
    if fault == "changed-letter":
        place = random.integers(64)
        grid.flat[place] = random.choice([letter for letter in LETTERS if letter != grid.flat[place]])
    if fault == "broken-pair":
        paired, free = (random.choice(np.flatnonzero(np.isin(grid, list(some)))) for some in ("YKVW", "HL"))
        grid.flat[[paired, free]] = grid.flat[[free, paired]]
    pixels = np.block([[tiles[letter] for letter in row] for row in grid])
    if fault == "illegible-tile":
        row, column = random.integers(8, size=2) * 32
        first, second = (tiles[letter] for letter in random.choice(list(LETTERS), 2, replace=False))
        smudges = [0, random.integers(256, size=(32, 32)), first // 2 + second // 2, ndimage.gaussian_filter(first, 4)]
        pixels[row : row + 32, column : column + 32] = smudges[random.integers(4)]
    return pixels


def published_masks(folder):
    files = sorted((folder / "flags_masks").glob("mask_*.png"))
    return np.array([np.asarray(Image.open(file))[8::16, 8::16] > 127 for file in files])


def published_letters(folder):
    return {letter: np.asarray(Image.open(folder / "letter_templates" / f"{letter}.png")) for letter in LETTERS}


def save(folder, images):
    folder.mkdir(parents=True, exist_ok=True)
    for index, pixels in enumerate(images):
        Image.fromarray(pixels).save(folder / f"{index:05}.png", compress_level=1)
    return folder
