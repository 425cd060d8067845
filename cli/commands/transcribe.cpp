// ferrule transcribe: turns a recording into text or subtitles.

#include <algorithm>
#include <map>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/model.h"
#include "cli/core/stopwatch.h"
#include "cli/generation/language_model.h"
#include "cli/speech/progress_bar.h"
#include "cli/speech/transcript.h"
#include "media/audio/audio_file.h"

namespace ferrule::cli {
namespace {

struct TranscribeArguments {
  std::string folder;
  std::string audio;
  std::string format;
  std::string output = "-";
  std::map<std::string, double> numbers;
  std::map<std::string, std::string> texts;
  VariantArguments variant;
  SessionArguments session;
};

std::string transcript_format(const TranscribeArguments& arguments, const CommonOptions& common) {
  if (common.json && !arguments.format.empty() && arguments.format != "json") {
    fail_usage("--json and --format {} do not go together", arguments.format);
  }
  if (common.json || !arguments.format.empty()) {
    return common.json ? "json" : arguments.format;
  }
  for (const std::string& format : TranscriptWriter::formats()) {
    if (extension_of(arguments.output) == "." + format) {
      return format;
    }
  }
  return "text";
}

void set_options(Transcriber& transcriber, const TranscribeArguments& arguments) {
  try {
    for (const auto& [name, value] : arguments.numbers) {
      transcriber.set(name, value);
    }
    for (const auto& [name, value] : arguments.texts) {
      transcriber.set_text(name, value);
    }
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

/// Hands each segment to `take` as soon as it is found.
void read_through(media::AudioFile& audio, const std::string& name, Transcriber& transcriber,
                  const std::function<void(const Segment&)>& take) {
  ProgressBar bar(audio.seconds());
  for (bool is_over = false; !is_over;) {
    bar.show(transcriber.seconds_done());
    within(name, [&] {
      const std::span<const float> samples = audio.read();
      is_over = samples.empty();
      is_over ? transcriber.finish() : transcriber.add(samples);
    });
    while (const std::optional<Segment> segment = transcriber.next()) {
      bar.erase();
      take(*segment);
    }
  }
}

int transcribe(const TranscribeArguments& arguments, const CommonOptions& common) {
  if (is_folder(arguments.audio) && !is_folder(arguments.folder)) {
    fail_usage("the model's folder comes first, and then the recording");
  }
  const std::string format = transcript_format(arguments, common);
  const std::string name = display_name(arguments.audio);
  check_writable(arguments.output);
  media::AudioFile audio = within(name, [&] { return media::AudioFile(arguments.audio); });
  const LoadedLanguageModel loaded(make_environment(common), arguments.folder, arguments.variant,
                                   arguments.session);
  Transcriber transcriber(loaded.model, loaded.load_tokenizer());
  transcriber.set("word_timestamps", format == "json" ? 1 : 0);
  set_options(transcriber, arguments);

  TranscriptWriter writer(format);
  std::string unwritten = writer.begin();
  const Stopwatch stopwatch;
  read_through(audio, name, transcriber, [&](const Segment& segment) {
    unwritten += writer.add(segment);
    if (arguments.output == "-") {
      print(std::exchange(unwritten, {}));
      flush_output();
    }
  });
  write_file(arguments.output, unwritten + writer.end(transcriber.language()));
  if (!audio.damage().empty()) {
    fail("{}: {}. The transcript goes as far as that", name, audio.damage());
  }
  report_progress(fmt::format(
      "{} of audio in {}: {}", format_clock(transcriber.seconds_done()),
      format_seconds(stopwatch.seconds()),
      transcriber.language().empty() ? "no speech" : "language " + transcriber.language()));
  return kExitSuccess;
}

}  // namespace

Command transcribe_command() {
  const auto arguments = std::make_shared<TranscribeArguments>();
  const auto number = [arguments](const char* name) {
    return [=](const std::string& text) { arguments->numbers[name] = parse_real(text); };
  };
  const auto words = [arguments](const char* name) {
    return [=](const std::string& text) { arguments->texts[name] = text; };
  };
  Command command{
      .name = "transcribe",
      .summary = "Turn a recording into text or subtitles with Whisper",
      .examples = {"ferrule transcribe whisper-tiny talk.mp3",
                   "ferrule transcribe whisper-tiny talk.wav --language de --beams 5 -o talk.srt",
                   "ffmpeg -i film.mp4 -f wav - | ferrule transcribe whisper-tiny - --format vtt"},
      .options = {folder_argument(arguments->folder),
                  {"AUDIO", "", "A WAV, FLAC, MP3 or Ogg file, or - for standard input",
                   set_text(arguments->audio), Option::kRequired},
                  {"--format", "text|srt|vtt|json",
                   "JSON has the times of words too (default: by the name of -o, or text)",
                   [arguments](const std::string& text) {
                     arguments->format = parse_choice(text, TranscriptWriter::formats());
                   }},
                  {"-o,--output", "FILE", "Write there, once all is done",
                   set_text(arguments->output)},
                  {"-l,--language", "CODE", "What is spoken, such as de (default: detect it)",
                   words("language")},
                  {"--translate", "", "Give the text in English",
                   [arguments](const std::string&) { arguments->texts["task"] = "translate"; }},
                  {"-p,--prompt", "TEXT", "Names and spellings to expect", words("initial_prompt")},
                  {"--beams", "N", "Search with N beams (default: 1)", number("num_beams")},
                  {"--temp", "T", "The first temperature (default: 0)", number("temperature")},
                  {"--temp-step", "T", "Its rise at each new try, or 0 for none (default: 0.2)",
                   number("temperature_step")},
                  {"--no-speech-threshold", "P", "Lower drops more; 1 drops nothing (default: 0.6)",
                   number("no_speech_threshold")},
                  {"-s,--seed", "N", "For temperatures above 0 (default: 0)",
                   number("random_seed")}},
      .execute = [arguments](const CommonOptions& common) {
        return transcribe(*arguments, common);
      }};
  arguments->variant.add_options(command);
  arguments->session.add_options(command);
  return command;
}

}  // namespace ferrule::cli
