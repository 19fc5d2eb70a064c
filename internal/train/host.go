package train

import (
	"context"

	"pathfinder/internal/hostmem"
	"pathfinder/internal/model"
)

// claimHost waits until the trainings beside this one leave room for its plan.
func claimHost(ctx context.Context, j Job, p Plan) (release func(), _ error) {
	device := j.Model.Backend.Device()
	bytes, total := p.Host, device.HostBytes
	if device.Kind == "cpu" {
		bytes, total = p.Bytes(), device.FreeBytes
	}
	return hostmem.Claim(ctx, bytes, total, func() {
		j.Logf("waiting for %s of the host's memory, which other trainings hold", model.Size(bytes))
	})
}
