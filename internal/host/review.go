package host

import (
	"context"

	"magi/agentproto"
	"magi/catalog"
)

func (h *host) review(ctx context.Context, p agentproto.ReviewParams) (agentproto.Empty, error) {
	selection, err := h.selectStartable(ctx, catalog.Wish{Provider: p.Provider, Model: p.Model})
	if err != nil {
		return agentproto.Empty{}, err
	}
	return agentproto.Empty{}, h.tell(func() error {
		return h.machine.Review(selection.Provider, p.Prompt, func() (string, error) {
			return h.createChild(ctx, selection, agentproto.ModePlan)
		})
	})
}
