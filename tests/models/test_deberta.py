import pytest
import torch
from transformers import DebertaV2Config, DebertaV2Model

from kpa_spark.models.runtime.deberta import narrow_positions


@pytest.mark.parametrize("length", [1, 9, 24, 70])
def test_narrowed_positions_change_no_output(length):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 50}
    relative = {"relative_attention": True, "position_buckets": 32, "pos_att_type": "p2c|c2p"}
    model = DebertaV2Model(DebertaV2Config(**sizes, **relative, initializer_range=0.5)).eval()
    ids = torch.randint(50, (3, length))
    plain = model(ids).last_hidden_state

    narrow_positions(model)

    torch.testing.assert_close(model(ids).last_hidden_state, plain)
    assert model.encoder.layer[0].attention.self.pos_ebd_size == min(32, length)
