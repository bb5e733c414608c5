"""Trains a small network the same way each time, and prints its loss and its weights' hash.

Half way it waits for a file "go-on", and keeps the GPU busy meanwhile with work of no consequence.
"""

import hashlib
import os

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # cuBLAS is deterministic only with this.

import torch  # type: ignore[import]  # noqa: E402

STEPS = 200
WIDTH = 1024

torch.use_deterministic_algorithms(True)
torch.manual_seed(1)
device = torch.device("cuda")
model = torch.nn.Sequential(
    torch.nn.Linear(WIDTH, 4 * WIDTH), torch.nn.ReLU(), torch.nn.Linear(4 * WIDTH, WIDTH)
).to(device)
optimizer = torch.optim.Adam(model.parameters())

for step in range(1, STEPS + 1):
    batch = torch.randn(256, WIDTH, device=device)
    loss = torch.nn.functional.mse_loss(model(batch), batch.flip(1).sin())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, loss.item().hex(), flush=True)
    if step == STEPS // 2:
        print("half way", flush=True)
        while not os.path.exists("go-on"):
            (batch @ batch.T).sum().item()

weights = torch.cat([part.detach().flatten() for part in model.parameters()])
print("weights", hashlib.sha256(bytes(weights.view(torch.uint8).tolist())).hexdigest())
