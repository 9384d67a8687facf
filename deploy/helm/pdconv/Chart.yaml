apiVersion: v2
name: pdconv
description: The daemon that converts PyTorch checkpoints to PaddlePaddle weights
version: 0.1.0
appVersion: 0.1.0
