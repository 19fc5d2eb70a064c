"""Writes image files of many kinds, each beside the pixels that Pillow or pydicom give for it.

    pictures.py FOLDER [FILE...]

NAME.want.png is what NAME must decode to, and NAME.FILTER.WxH.png what it must resize to.
With no FILE, the images are drawn here: these are internal/picture's test data.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from PIL import Image, ImageOps, PngImagePlugin
from pydicom import uid
from pydicom.pixels import processing, utils

SECRET = "Doe^Secret"  # in the metadata of every file that can hold any


def stretched(values: Any, low: float, high: float) -> Any:  # noqa: ANN401
    return np.floor((values.astype(float) - low) / (high - low) * 255 + 0.5).astype(np.uint8)


def shown_dicom(path: Path) -> Image.Image:
    data = pydicom.dcmread(path)
    for groups in data.get("SharedFunctionalGroupsSequence", []):
        for keyword in ("PixelValueTransformationSequence", "FrameVOILUTSequence"):
            for group in groups.get(keyword, []):
                data.update(group)
    if data.HighBit >= data.BitsStored:  # pydicom takes the low bits
        values = utils.pixel_array(data, correct_unused_bits=False) >> (data.HighBit + 1 - data.BitsStored)
    else:
        values = data.pixel_array
    if data.PhotometricInterpretation == "PALETTE COLOR":
        colours = processing.apply_color_lut(values, data)
        return Image.fromarray((colours >> 8 if colours.max() > 255 else colours).astype(np.uint8))
    real = values != data.get("PixelPaddingValue", np.nan)
    values = processing.apply_modality_lut(values, data)
    if "VOILUTSequence" in data:
        white = 2 ** data.VOILUTSequence[0].LUTDescriptor[2] - 1
        values = stretched(processing.apply_voi(values.astype(int), data), 0, white)
    elif "WindowCenter" in data and data.SamplesPerPixel == 1:
        black, white = processing.apply_windowing(np.array([-1e5, 1e5]), data)
        values = stretched(processing.apply_windowing(values, data), min(black, white), max(black, white))
    elif values.dtype != np.uint8:
        low, high = values[real].min(), values[real].max()
        values = stretched(values.clip(low, high), low, high)
    inverse = data.PhotometricInterpretation == "MONOCHROME1" or data.get("PresentationLUTShape") == "INVERSE"
    return Image.fromarray(255 - values if inverse else values)


def shown(path: Path) -> Image.Image:
    if path.suffix == ".dcm":
        return shown_dicom(path).convert("RGB")
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):
        values = np.asarray(image)
        image = Image.fromarray(stretched(values, values.min(), values.max()))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def sequence(**tags: Any) -> list[pydicom.Dataset]:  # noqa: ANN401
    item = pydicom.Dataset()
    for keyword, value in tags.items():
        setattr(item, keyword, value)
    return [item]


def table(first: int, entries: Any, bits: int) -> list[pydicom.Dataset]:  # noqa: ANN401
    (item,) = sequence()
    item.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    item.add_new("LUTData", "OW", entries.astype("<u2").tobytes())
    item.is_undefined_length_sequence_item = first < 0
    return [item]


def save_dicom(path: Path, values: Any, colours: str, syntax: uid.UID, **tags: Any) -> None:  # noqa: ANN401
    data = pydicom.Dataset()
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.set_pixel_data(values, colours, 8 if values.itemsize == 1 else 12, generate_instance_uid=False)
    data.SOPClassUID, data.SOPInstanceUID, data.PatientName = (
        uid.SecondaryCaptureImageStorage,
        "1.2.3",
        SECRET,
    )
    icon = pydicom.Dataset()  # its size must not be taken for the image's
    icon.Rows = icon.Columns = 2
    icon.is_undefined_length_sequence_item = True
    data.IconImageSequence = [icon]
    data["IconImageSequence"].is_undefined_length = True
    for keyword, value in tags.items():
        setattr(data, keyword, value)
    if syntax == uid.RLELossless:
        data.compress(syntax, generate_instance_uid=False)
    elif syntax == uid.ExplicitVRBigEndian:
        data.PixelData = values.byteswap().tobytes()
    data.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(path, data, enforce_file_format=True)


def draw(folder: Path) -> None:
    y, x = np.mgrid[:19, :35]
    noise = np.random.default_rng(0).integers(0, 24, (19, 35, 3))
    rgb = (np.dstack([x * 6, y * 12, 230 * (x > 2 * y)]) + noise).astype(np.uint8)
    colour, deep = Image.fromarray(rgb), (900 + x * 40 + y * 7 + noise[..., 0]).astype(np.uint16)
    grey, clear = colour.convert("L"), Image.fromarray(np.dstack([rgb, (x * 7).astype(np.uint8)]))
    text = PngImagePlugin.PngInfo()
    text.add_text("Patient", SECRET)

    def save(name: str, image: Image.Image, turn: int = 1, **options: Any) -> None:  # noqa: ANN401
        exif = Image.Exif()
        exif[0x010E], exif[0x0112] = SECRET, turn
        image.save(folder / name, exif=exif, comment=SECRET, xmp=SECRET.encode(), pnginfo=text, **options)

    for suffix in ("png", "jpg", "tiff", "bmp"):
        save(f"colour.{suffix}", colour)
        save(f"grey.{suffix}", grey)
    for suffix in ("png", "tiff"):
        save(f"16bit.{suffix}", Image.fromarray(deep))
        save(f"alpha.{suffix}", clear)
    for suffix in ("png", "jpg", "tiff", "webp"):
        save(f"turned.{suffix}", colour, 6, lossless=True)
    for turn in (2, 3, 4, 5, 7, 8):
        save(f"turned{turn}.png", grey, turn)
    save("palette.png", colour.quantize(16), transparency=3)
    save("palette.bmp", colour.quantize(16))
    save("inks.jpg", colour.convert("CMYK"))
    save("inks.tiff", colour.convert("CMYK"), compression="tiff_lzw")
    save("444.jpg", colour, subsampling=0, quality=98)
    save("422.jpg", colour, subsampling=1, optimize=True)
    save("restarts.jpg", colour, restart_marker_blocks=2)
    save("progressive.jpg", colour, progressive=True)
    save("rgb.jpg", colour, keep_rgb=True)
    save("lossy.webp", colour)
    save("alpha.webp", clear)
    save("fax.tiff", grey.convert("1"), compression="group4")
    save("alpha_grey.png", clear.convert("LA"))
    for suffix in ("tiff", "webp"):  # with two suffixes, these get no expected pixels
        save(f"frames.refused.{suffix}", grey, save_all=True, append_images=[ImageOps.flip(grey)])

    signed, little = deep.astype(np.int16) - 1500, uid.ExplicitVRLittleEndian
    scale = {"RescaleSlope": 2, "RescaleIntercept": -100, "WindowCenter": [40, 0], "WindowWidth": [1400, 9]}
    save_dicom(folder / "window.dcm", signed, "MONOCHROME2", uid.ImplicitVRLittleEndian, **scale)
    save_dicom(folder / "sigmoid.dcm", signed, "MONOCHROME2", little, VOILUTFunction="SIGMOID", **scale)
    save_dicom(folder / "inverted.dcm", deep, "MONOCHROME1", uid.DeflatedExplicitVRLittleEndian)
    save_dicom(folder / "big_endian.dcm", signed, "MONOCHROME2", uid.ExplicitVRBigEndian)
    save_dicom(folder / "runs.dcm", deep, "MONOCHROME2", uid.RLELossless)
    save_dicom(folder / "colour.dcm", rgb, "RGB", little)

    def save_grey(name: str, values: Any, syntax: uid.UID = little, /, **tags: Any) -> None:  # noqa: ANN401
        save_dicom(folder / f"{name}.dcm", values, "MONOCHROME2", syntax, **tags)

    curve, window = np.linspace(0, 1, 900) ** 3, {"WindowCenter": 900, "WindowWidth": 1500}
    rescale, implicit = {"RescaleSlope": 1, "RescaleIntercept": -1500}, uid.ImplicitVRLittleEndian
    save_grey("window_table", deep, VOILUTSequence=table(1200, 4095 * curve, 12), **window)
    save_grey("signed_table", signed, implicit, VOILUTSequence=table(-300, 1023 * curve, 10))
    save_grey("rescaled_table", deep, VOILUTSequence=table(-300, 65535 * curve, 16), **rescale)
    save_grey("modality_table", deep, ModalityLUTSequence=table(1200, 3000 * (1 - curve), 16), **window)
    groups = sequence(
        PixelValueTransformationSequence=sequence(**rescale), FrameVOILUTSequence=sequence(**window)
    )
    save_grey("enhanced", deep, SharedFunctionalGroupsSequence=groups)
    save_grey("inverse", deep, PresentationLUTShape="INVERSE")
    save_grey("high_bits", deep, HighBit=15, PixelData=(deep << 4).tobytes())
    save_grey("padded", np.where(x < 3, -2048, signed // 8).astype(np.int16), PixelPaddingValue=-2048)
    for name, kind in (("palette", "<u2"), ("packed_palette", "u1")):  # 8 bits, in words or in bytes
        palette: dict[str, Any] = {}
        for step, channel in enumerate(("Red", "Green", "Blue"), 1):
            entries = (np.arange(200) * step % 256).astype(kind)
            palette[f"{channel}PaletteColorLookupTableDescriptor"] = [200, 20, 8 * entries.itemsize]
            palette[f"{channel}PaletteColorLookupTableData"] = entries.tobytes()
        save_dicom(folder / f"{name}.dcm", np.asarray(grey), "PALETTE COLOR", little, **palette)


def main() -> None:
    folder, files = Path(sys.argv[1]), sys.argv[2:]
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, folder / Path(file).name)
    if not files:
        draw(folder)
    for path in [p for p in sorted(folder.iterdir()) if len(p.suffixes) == 1]:
        try:
            image = shown(path)
        except Exception as error:  # pydicom's own test files include many that it cannot show
            print(f"{path.name}: {str(error)[:60]}")
            continue
        image.save(f"{path}.want.png", compress_level=1 if files else 9)
        if path.name in ("colour.png", "grey.png") or (files and path.suffix == ".png"):
            for name, size in (("bicubic", (56, 28)), ("bicubic", (33, 7)), ("lanczos", (13, 70))):
                resized = image.resize(size, Image.Resampling[name.upper()])
                resized.save(f"{path}.{name}.{size[0]}x{size[1]}.png")


if __name__ == "__main__":
    main()
