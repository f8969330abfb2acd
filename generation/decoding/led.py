"""LED's decoder is BART's. Only its encoder differs."""

from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from generation.decoding.bart import BartStepper


class LedStepper(BartStepper):
    def read(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Within half a window every token sees every other, which needs no padding to a whole window."""
        config, encoder = self.model.config, self.model.get_encoder()
        if ids.shape[1] > min(config.attention_window) // 2 + 1:
            return super().read(ids, mask)
        visible = mask.bool()[:, None, None]
        states: Tensor = encoder.layernorm_embedding(
            encoder.embed_tokens(ids) + encoder.embed_positions.weight[: ids.shape[1]]
        )
        for layer in encoder.layers:
            local = layer.self_attn.longformer_self_attn
            queries, keys, values = (
                project(states).unflatten(2, (config.encoder_attention_heads, -1)).transpose(1, 2)
                for project in (local.query, local.key, local.value)
            )
            mixed = scaled_dot_product_attention(queries, keys, values, visible).transpose(1, 2).flatten(2)
            states = layer.self_attn_layer_norm(states + layer.self_attn.output(mixed))
            states = layer.final_layer_norm(states + layer.fc2(layer.activation_fn(layer.fc1(states))))
        return states
