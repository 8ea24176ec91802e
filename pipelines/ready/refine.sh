#!/bin/sh
# Trains runs/ready/model on the preferred headlines, and then on the corrections of its mistakes.
set -eu

refine() {
  name=$1 start=$2 pairs=$3 batch_size=$4
  test -e "runs/ready/$name/data" || shaped-tf prepare --data_dir="runs/ready/$name/data" \
    --train="$pairs" --valid=runs/ready/pairs/valid.jsonl --vocabulary_from="$start" \
    --lead_sentences=0 --strip_html
  shaped-tf train --data_dir="runs/ready/$name/data" --model_dir="runs/ready/$name/model" \
    --warm_start="$start" --batch_size="$batch_size" --epochs=1 --learning_rate=0.001 \
    --warmup_steps=5 --averaging=0.9 --dropout=0 --precision=float32 --checkpoint_steps=30 \
    --valid_pairs=0 --min_support=0 --nocalibrate
}

refine preferred runs/ready/model runs/ready/pairs/preferred.jsonl 32
refine corrected runs/ready/preferred/model corpora/corrections.jsonl 16
