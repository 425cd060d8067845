// Uses all that the first C++ API has. It is compiled and never run.
#include <utility>

#include "ferrule/diagnose.hpp"
#include "ferrule/speech.hpp"

using namespace ferrule;

/// Takes only what can be made a `T`.
template <typename T>
void is(const T& /*result*/) {}

using Bytes = std::span<const std::byte>;
using Names = std::vector<std::string>;
using Text = std::string_view;

void environments(const Error& error, ferrule_status* status, ferrule_log_callback callback) {
  is<ferrule_code>(error.code());
  is<std::runtime_error>(Error(FERRULE_FAILED, "message"));
  check(status);
  is<Text>(version());
  is<Names>(provider_names());
  is<Text>(operators_json());
  Environment environment({.threads = 2});
  is<size_t>(environment.threads() + environment.memory(ferrule_memory_counter{}));
  is<Text>(environment.instruction_set());
  environment.set_log_level(FERRULE_LOG_OFF);
  environment.set_log_callback(callback);
  environment.set_log_callback(callback, status);
  is<ferrule_env*>(Environment().get());
  is<bool>(static_cast<bool>(Environment(environment.release())));
}

void values(std::span<float> floats, Bytes bytes, std::string name) {
  static_assert(Element<bool> && kElementType<int64_t> == FERRULE_INT64);
  is<Text>(element_type_name(FERRULE_BOOL));
  is<size_t>(element_type_size(FERRULE_BOOL));
  Value value = Value::tensor(FERRULE_FLOAT32, ShapeArgument{1, 2});
  value = Value::tensor(FERRULE_FLOAT32, std::vector<int64_t>{2}, floats.data());
  value = Value::tensor<float>({2}, {1, 2});
  value = Value::strings({1}, {"text"});
  value = Value::wrap(FERRULE_FLOAT32, {2}, floats.data(), floats.size_bytes());
  value = Value::wrap({2}, floats);
  value = Value::from_proto(bytes);
  value = Value::from_proto(bytes, &name);
  value = Value::map(Value::sequence({Value()}), Value::none());
  value.copy_from(value.item(value.item_count()));
  is<ferrule_kind>(value.kind());
  is<bool>(value.is_tensor());
  is<ferrule_element_type>(value.element_type());
  is<size_t>(value.element_count());
  is<std::span<const int64_t>>(value.shape());
  is<Text>(value.provider());
  is<std::span<std::byte>>(value.bytes());
  is<std::span<float>>(value.data<float>());
  is<Bytes>(std::as_const(value).bytes());
  is<std::span<const float>>(std::as_const(value).data<float>());
  NamedValues named = {{"x", value}};
  named.add("y", value);
  is<const char*>(named.names()[named.size() - 1]);
  is<const ferrule_value* const*>(named.handles());
}

void options(Bytes bytes, const Value& tensor) {
  Source source = Source::from_memory(bytes);
  source.add_external_data("location", bytes);
  source.set_data_folder("folder");
  source.add_initializer("name", tensor);
  source.add_input("name");
  source.add_output("name");
  is<Text>(source.inspect_json());
  const Profile profile;
  is<Text>(profile.summary_json() + profile.trace_json());
  RunOptions run;
  run.set_profile(&profile);
  std::as_const(run).set_timeout(0.5);
  std::as_const(run).set_cancelled(true);
  SessionOptions options;
  options.set_threads(2);
  options.set_private_pool(true);
  options.set_branches(2);
  options.set_never_spin(true);
  options.set_flush_denormals(true);
  options.set_fingerprinting(true);
  options.stop_with(run);
  options.set_seed(1);
  options.set_optimization(ferrule_optimization{});
  options.disable_rewrite("name");
  options.add_provider("name");
  options.add_provider("name", {{"key", "value"}});
  options.fix_dimension("name", 1);
  options.fix_denotation("name", 1);
}

void sessions(const Environment& environment, const SessionOptions& options, const RunOptions& run,
              const NamedValues& inputs, const Session::Callback& callback) {
  const Source source = Source::from_path("path");
  const Session session(environment, source);
  is<std::vector<ferrule_port>>(Session(environment, source, options).ports(FERRULE_INPUTS));
  is<std::vector<ferrule_port>>(session.inputs());
  is<std::vector<ferrule_port>>(session.outputs());
  is<std::vector<ferrule_port>>(session.defaulted_inputs());
  is<Text>(session.metadata_json());
  is<Text>(session.fingerprint());
  is<Names>(session.providers());
  is<Value>(session.create_tensor("provider", FERRULE_FLOAT32, {1}));
  is<Text>(session.explain() + session.explain(FERRULE_REPORT_TEXT, inputs));
  is<std::vector<Value>>(session.run(inputs));
  is<std::vector<Value>>(session.run(inputs, {"y"}, &run));
  session.run_async(inputs, [](const std::vector<Value>&, const std::exception_ptr&) {});
  session.run_async(inputs, callback, {"y"}, &run);
  session.run_into(inputs, inputs);
  session.run_into(inputs, inputs, &run);

  const Diagnosis diagnosis = Diagnosis::of_model(environment, source, options, inputs);
  Diagnosis::of_model(environment, source, options, inputs, {.values = {}, .rtol = 0, .atol = 0});
  is<bool>(Diagnosis::of_providers(environment, options).passed());
  is<Text>(Diagnosis::of_conformance(environment, options).report());
  is<Text>(diagnosis.report(FERRULE_REPORT_TEXT));
  is<Bytes>(diagnosis.model());
  is<std::vector<std::pair<std::string, Value>>>(diagnosis.inputs());
}

void text(const std::vector<int32_t>& ids) {
  const Tokenizer tokenizer("path");
  is<size_t>(tokenizer.size() + tokenizer.max_length());
  is<std::optional<Text>>(tokenizer.token(1));
  is<std::optional<int32_t>>(tokenizer.find("token"));
  is<std::optional<int32_t>>(tokenizer.special_id("name"));
  const Encoding encoding = tokenizer.encode("text");
  tokenizer.encode("a", EncodeOptions{.pair = "b", .max_length = 9, .omit_special_tokens = true});
  is<Text>(tokenizer.decode(encoding.ids) + tokenizer.decode(encoding.type_ids, true));
  is<bool>(tokenizer.has_chat_template());
  is<Text>(tokenizer.render_chat(Chat{.messages = "",
                                      .tools = "",
                                      .variables = "",
                                      .chat_template = "",
                                      .add_generation_prompt = true}));
  TokenStream stream(
      tokenizer,
      TokenStreamOptions{.keep_special_tokens = true, .stop_strings = {"."}, .context = ids});
  is<Text>(stream.push(1));
  is<Text>(stream.finish());
  is<bool>(TokenStream(tokenizer).stopped());
}

void generation(const Environment& environment, const Tokenizer& tokenizer, const RunOptions& run,
                const std::vector<int32_t>& ids) {
  const LanguageModelOptions options{
      .variant = "", .weights = "", .session = nullptr, .overlays = {""}};
  is<Text>(choose_variant_json({"file"}, options, "subject"));
  const LanguageModel model(environment, "path", options);
  is<Text>(LanguageModel(environment, "path").json());
  Search search(model);
  is<Text>(search.set("name", 1).set_end_tokens(ids).add_stop_string("stop").json());
  Generator generator(model, &tokenizer);
  generator.start(search, {ids});
  generator.append(Generator::Rows{ids});
  generator.rewind(Generator(model).tokens_run() + generator.result_count());
  generator.read();
  generator.read(&run);
  generator.step();
  generator.step(&run);
  is<std::span<float>>(generator.logits().values);
  is<size_t>(Generator::Logits(generator.logits(&run)).rows);
  is<bool>(generator.is_done());
  const GeneratedSequence result = generator.result();
  is<std::span<const int32_t>>(generator.result(1).tokens);
  is<std::span<const int32_t>>(result.new_tokens());
  is<double>(result.prompt_length + result.last_token + result.score);
  is<ferrule_ending>(result.ending);
  is<Text>(result.text);
}

void speech(const LanguageModel& model, const Tokenizer& tokenizer, const RunOptions& run,
            std::span<const float> samples) {
  Transcriber transcriber(model, tokenizer);
  transcriber.set("name", 1).set_text("name", "value").add(samples);
  transcriber.finish();
  is<std::optional<Segment>>(transcriber.next(&run));
  const Segment segment = transcriber.next().value();
  const Word word = segment.words[0];
  is<double>(segment.start + segment.end + word.start + word.end + transcriber.seconds_done());
  is<Text>(segment.text + word.text + transcriber.language());
  is<std::vector<int32_t>>(segment.tokens);
}
