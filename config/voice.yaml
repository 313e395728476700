# The command words of voice_node. To teach AE a spoken command, type the word while you say it.
# The utterance may be in any language. Matching is case-insensitive. No word can arm the robot.
stop: [stop, halt, 停, 停止]
reward: [good, 好]
punish: [bad, 不好]
