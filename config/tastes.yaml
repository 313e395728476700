# taste_node's table. Each object lists any of sweet, sour, hot, salt, bitter and umami as
# a number or a range [low, high] within 0 to 1. A sample is uniform in the range; the default is 0.
# Apple is the paper's example. The other ranges are synthetic.
apple: {sweet: [0.5, 0.6], sour: [0.0, 0.1]}
banana: {sweet: [0.7, 0.8]}
orange: {sweet: [0.75, 0.85], sour: [0.15, 0.25]}
lemon: {sour: [0.85, 0.95], bitter: [0.05, 0.15]}
pear: {sweet: [0.35, 0.45]}
strawberry: {sweet: [0.55, 0.65], sour: [0.2, 0.3]}
grapes: {sweet: [0.85, 0.95], sour: [0.0, 0.1]}
carrot: {sweet: [0.25, 0.35], bitter: [0.1, 0.2]}
pineapple: {sweet: [0.6, 0.7], sour: [0.35, 0.45]}
aubergine: {bitter: [0.3, 0.4], umami: [0.1, 0.2]}
tomato: {sweet: [0.05, 0.15], sour: [0.5, 0.6]}
cucumber: {salt: [0.1, 0.2], bitter: [0.0, 0.1]}
chilli: {hot: [0.9, 1.0]}
pepper: {hot: [0.3, 0.4], bitter: [0.15, 0.25]}
pumpkin: {sweet: [0.3, 0.4], umami: [0.2, 0.3]}
potato: {sweet: [0.05, 0.15]}
mushroom: {salt: [0.05, 0.15], umami: [0.7, 0.8]}
turnip: {sweet: [0.1, 0.2], hot: [0.15, 0.25]}
cherry: {sweet: [0.4, 0.5], sour: [0.4, 0.5]}
melon: {sweet: [0.6, 0.7], umami: [0.1, 0.2]}
lime: {sour: [0.7, 0.8], bitter: [0.25, 0.35]}
plum: {sweet: [0.3, 0.4], sour: [0.2, 0.3]}
corn: {sweet: [0.45, 0.55], salt: [0.15, 0.25]}
broccoli: {bitter: [0.5, 0.6], salt: [0.0, 0.1]}
