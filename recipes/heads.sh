#!/usr/bin/env bash
# Refit every head and threshold of the bundled models, write their cards, and print every quality target, met or not.
#
#   recipes/heads.sh CORPUS OUT [MODEL...]      makes OUT/softmoe, OUT/modernbert and OUT/tfidf
#
# The encoders are OUT/compact and OUT/large, from recipes/encoders.sh, or else those of the installed bundled models.
# To ship the result, copy the three folders to bmas_cli/bundled. Finished steps are not repeated.
set -euo pipefail
corpus=$1 out=$2
shift 2
source "$(dirname "$0")/settings.sh"
mkdir -p "$out"
held=$out/held-out
[ -e "$held/collab.jsonl" ] || python3 "$recipes/held_out.py" "$corpus" "$held"

fit_heads() { # NAME ENCODER ARCHITECTURE
  [ -e "$out/train.jsonl" ] || python3 "$recipes/training_set.py" "$corpus" "$out/train.jsonl" --one-in "${ONE_IN:-1}"
  local encoder=$out/$2
  [ -e "$encoder" ] || encoder=bundled:$1
  bmas train --model "$3" --backbone "$encoder" --freeze --out "$out/$1.heads" "${tasks[@]}" "${method[@]}" \
    --batch-size "${BATCH:-128}" --time-limit "${HEAD_SECONDS:-15}" --set head_learning_rate=2e-4 "$out/train.jsonl"
}

calibrate() { # FROM TO OPTIONS...
  [ -e "$out/$2" ] || bmas calibrate --model "$out/$1" --out "$out/$2" "${@:3}"
}

[ $# -gt 0 ] || set -- softmoe modernbert tfidf
for name; do
  [ -e "$out/$name.heads" ] || case $name in
    softmoe) fit_heads softmoe compact softmoe ;;
    modernbert) fit_heads modernbert large plain ;;
    tfidf) "$recipes/tfidf.sh" "$corpus" "$out/tfidf.heads" ;;
  esac
  last=$name.heads
  if [ "$name" != tfidf ]; then
    calibrate "$name.heads" "$name.1" --task family "$held/family.jsonl"
    # Under the target of 2%, which a rate of 2% on these sources would pass or miss by chance on others.
    calibrate "$name.1" "$name.2" --task segment --fpr 0.0175 --dev "$held/segment.jsonl" "$held/human.jsonl"
    calibrate "$name.2" "$name.3" --task collab "$held/collab.jsonl"
    last=$name.3
  fi
  calibrate "$last" "$name" --fpr 0.01 --by source --dev "$held/binary.jsonl" "$held/human.jsonl"
  [ -s "$out/$name.figures" ] || python3 "$recipes/quality.py" "$corpus" "$out/$name" > "$out/$name.draft"
  [ -s "$out/$name.figures" ] || mv "$out/$name.draft" "$out/$name.figures"
  cat "$out/$name.figures"
  python3 "$recipes/card.py" "$corpus" "$out/$name" "$out/$name.figures"
done
