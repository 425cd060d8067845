"""Transcription, beside whisper.cpp and faster-whisper."""
