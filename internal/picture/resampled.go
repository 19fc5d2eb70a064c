package picture

import "image"

// Resampled is Image and then Resize to each size in turn, in less time: a grey
// image stays one channel until the end.
func (l Library) Resampled(name string, f Filter, sizes ...image.Point) (*image.NRGBA, error) {
	data, err := l.Bytes(name)
	if err != nil {
		return nil, err
	}
	return withPixels(data, func(r raster) (*image.NRGBA, error) {
		for _, size := range sizes {
			r = r.resize(size.X, size.Y, f)
		}
		return r.nrgba(), nil
	})
}
