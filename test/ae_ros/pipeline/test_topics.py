"""Selection of sensor topics."""

from ae_ros.pipeline.topics import match_audio_info_topics


def test_audio_info_is_matched_only_to_its_own_microphone():
    data, info = "audio_common_msgs/msg/AudioData", "audio_common_msgs/msg/AudioInfo"
    topics = {"/sensors/a/audio": data, "/sensors/a/audio_info": info, "/sensors/b/audio": data}
    matches = match_audio_info_topics(topics, ["/sensors/a/audio", "/sensors/b/audio"])
    assert matches == {"/sensors/a/audio": "/sensors/a/audio_info"}
    remapped = {"/sensors/voice": data, "/audio/audio_info": info}
    assert match_audio_info_topics(remapped, ["/sensors/voice"]) == {
        "/sensors/voice": "/audio/audio_info"
    }
