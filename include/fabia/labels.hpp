#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

namespace fabia {

/// Column names for error messages. Copies share the strings, since a vocabulary can be large.
class Labels {
 public:
  Labels() = default;
  Labels(std::vector<std::string> labels)
      : labels_(std::make_shared<const std::vector<std::string>>(std::move(labels))) {}
  Labels(std::initializer_list<std::string> labels) : Labels(std::vector(labels)) {}

  std::size_t size() const { return labels_ ? labels_->size() : 0; }
  bool empty() const { return size() == 0; }
  const std::string& operator[](std::size_t column) const { return (*labels_)[column]; }

 private:
  std::shared_ptr<const std::vector<std::string>> labels_;
};

}  // namespace fabia
