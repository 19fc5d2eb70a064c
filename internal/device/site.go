package device

import (
	"cmp"
	"context"
	"errors"

	"pathfinder/kernels"
	"pathfinder/kernels/cuda"
)

// Site describes where a stage will run, if that is not this process. A login node
// has no GPU, and yet must make the key that its job will.
type Site struct {
	GPU bool `json:"gpu"`
	// CPUPrecision is what "auto" means on a CPU, which depends on its instructions.
	CPUPrecision string `json:"cpu_precision"`
}

// Elsewhere returns the site of a job that does or does not ask for a GPU.
func Elsewhere(gpu bool) Site {
	here, _ := Choose("cpu", "auto") // Settle meets the same error
	return Site{GPU: gpu, CPUPrecision: here.Precision.String()}
}

type siteKey struct{}

// Attach returns a context in which [Settle] chooses for s.
func (s Site) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, siteKey{}, s)
}

// Settle is [Choose] for the site of ctx, or for this machine if it has none.
func Settle(ctx context.Context, kind, precision string) (Choice, error) {
	if s, ok := ctx.Value(siteKey{}).(Site); ok {
		return s.choose(kind, precision, cuda.Built)
	}
	return Choose(kind, precision)
}

func (s Site) choose(kind, precision string, built bool) (Choice, error) {
	switch {
	case kind == "cuda" && !s.GPU:
		return Choice{}, errors.New(`device is "cuda", but its job asks for no GPU: add slurm = { gpus = 1 }`)
	case kind == "cpu" || !s.GPU:
		if precision == "auto" {
			precision = cmp.Or(s.CPUPrecision, precision)
		}
		c, err := Choose("cpu", precision)
		if kind == "auto" && built {
			c.Advice = "its job asks for no GPU, which slurm = { gpus = 1 } would"
		}
		return c, err
	case !built:
		return Choice{}, errors.Join(errors.New("its job asks for a GPU"), cuda.ErrNotBuilt)
	}
	return choose("cuda", precision, func() (kernels.Device, error) {
		return kernels.Device{Kind: "cuda", Name: "a GPU", Precisions: []kernels.DType{kernels.BF16}}, nil
	}, true)
}
