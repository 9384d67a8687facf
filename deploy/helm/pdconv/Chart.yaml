apiVersion: v2
name: pdconv
description: The daemon that converts PyTorch checkpoints to PaddlePaddle weights
version: 0.2.0
appVersion: 0.2.0
